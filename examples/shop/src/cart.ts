// A visitor's cart, and what it costs.
import { randomUUID } from "node:crypto";
import type { Product } from "./catalog";

export interface Line {
  product: Product;
  quantity: number;
}

export interface Cart {
  id: string;
  lines: Line[];
}

export interface Totals {
  subtotal: number;
  shipping: number;
  total: number;
}

const SHIPPING = 500;
const FREE_SHIPPING_FROM = 5000;

export function emptyCart(): Cart {
  return { id: randomUUID(), lines: [] };
}

export function addToCart(cart: Cart, product: Product): void {
  const line = cart.lines.find((line) => line.product.id === product.id);
  if (line) {
    line.quantity += 1;
  } else {
    cart.lines.push({ product, quantity: 1 });
  }
}

export function countItems(cart: Cart): number {
  return cart.lines.reduce((count, line) => count + line.quantity, 0);
}

export function totals(cart: Cart): Totals {
  const subtotal = cart.lines.reduce((sum, line) => sum + line.product.price * line.quantity, 0);
  const shipping = subtotal >= FREE_SHIPPING_FROM ? 0 : SHIPPING;
  return { subtotal, shipping, total: subtotal + shipping };
}
