// Orders: paying for them, listing them and refunding them.
import type { User } from "./accounts";
import { type Cart, totals } from "./cart";
import { Refusal } from "./refusal";

export interface Order {
  id: number;
  tenantId: string;
  buyer: string;
  paymentKey: string;
  total: number;
  status: "Paid" | "Refunded";
}

const orders: Order[] = [
  { id: 1001, tenantId: "harbor", buyer: "Ben", paymentKey: "seed-1", total: 5600, status: "Paid" },
  { id: 1002, tenantId: "summit", buyer: "Ines", paymentKey: "seed-2", total: 2300, status: "Paid" },
];

export function ordersFor(user: User): Order[] {
  return orders.filter((order) => order.tenantId === user.tenantId);
}

export function findOrder(user: User, id: number): Order {
  const order = ordersFor(user).find((order) => order.id === id);
  if (!order) {
    throw new Refusal(404, "There is no such order.");
  }
  return order;
}

export function pay(user: User, cart: Cart, paymentKey: string): Order {
  // A double click or a second tab sends the same form again.
  if (orders.some((order) => order.paymentKey === paymentKey)) {
    throw new Refusal(409, "This order is already paid.");
  }
  if (cart.lines.length === 0) {
    throw new Refusal(400, "Your cart is empty.");
  }
  const order: Order = {
    id: 1001 + orders.length,
    tenantId: user.tenantId,
    buyer: user.name,
    paymentKey,
    total: totals(cart).total,
    status: "Paid",
  };
  orders.push(order);
  return order;
}

export function refund(user: User, id: number): void {
  if (user.role !== "manager") {
    throw new Refusal(403, "Only a manager can refund an order.");
  }
  findOrder(user, id).status = "Refunded";
}
