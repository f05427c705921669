// Remembers each browser's cart and user, by cookie.
import { randomUUID } from "node:crypto";
import type { Request, Response } from "express";
import type { User } from "./accounts";
import { type Cart, emptyCart } from "./cart";

export interface Visitor {
  cart: Cart;
  user?: User;
}

const visitors = new Map<string, Visitor>();

export function recognize(request: Request, response: Response): Visitor {
  const cookie = request.headers.cookie?.match(/(?:^|; )visitor=([\w-]+)/);
  const known = cookie && visitors.get(cookie[1]);
  if (known) return known;

  const id = randomUUID();
  const visitor: Visitor = { cart: emptyCart() };
  visitors.set(id, visitor);
  response.cookie("visitor", id, { httpOnly: true, sameSite: "lax" });
  return visitor;
}
