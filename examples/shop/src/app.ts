// The shop's routes.
import { fileURLToPath } from "node:url";
import express, { type NextFunction, type Request, type Response } from "express";
import { authenticate, type User } from "./accounts";
import { addToCart, countItems, emptyCart } from "./cart";
import { findProduct, searchProducts } from "./catalog";
import { findOrder, ordersFor, pay, refund } from "./orders";
import { cartPage, catalogPage, orderPage, ordersPage, refusalPage, signInPage } from "./pages";
import { Refusal } from "./refusal";
import { recognize, type Visitor } from "./visitors";

declare module "express-serve-static-core" {
  interface Request {
    visitor: Visitor;
  }
}

function signedInUser({ visitor }: Request): User {
  if (!visitor.user) {
    throw new Refusal(401, "Please sign in first.");
  }
  return visitor.user;
}

export const app = express();

app.use(express.static(fileURLToPath(new URL("../public", import.meta.url))));
app.use(express.urlencoded(), express.json());
app.use((request, response, next) => {
  request.visitor = recognize(request, response);
  next();
});

app.get("/", (request, response) => {
  const query = String(request.query.q ?? "");
  response.send(catalogPage(request.visitor, query, searchProducts(query)));
});

app.get("/sign-in", (request, response) => {
  response.send(signInPage(request.visitor));
});

app.post("/sign-in", (request, response) => {
  const user = authenticate(request.body?.email, request.body?.password);
  if (!user) {
    throw new Refusal(401, "Wrong email or password.");
  }
  request.visitor.user = user;
  response.redirect(303, "/");
});

app.get("/cart", (request, response) => {
  response.send(cartPage(request.visitor));
});

app.post("/api/cart", (request, response) => {
  const product = findProduct(request.body?.productId);
  if (!product) {
    throw new Refusal(404, "There is no such coffee.");
  }
  addToCart(request.visitor.cart, product);
  response.json({ count: countItems(request.visitor.cart) });
});

app.get("/orders", (request, response) => {
  response.send(ordersPage(request.visitor, ordersFor(signedInUser(request))));
});

app.post("/orders", (request, response) => {
  const { visitor } = request;
  const order = pay(signedInUser(request), visitor.cart, request.body?.paymentKey ?? visitor.cart.id);
  visitor.cart = emptyCart();
  response.redirect(303, `/orders/${order.id}`);
});

app.get("/orders/:id", (request, response) => {
  response.send(orderPage(request.visitor, findOrder(signedInUser(request), Number(request.params.id))));
});

app.post("/orders/:id/refund", (request, response) => {
  const id = Number(request.params.id);
  refund(signedInUser(request), id);
  response.redirect(303, `/orders/${id}`);
});

app.use((error: Error, request: Request, response: Response, next: NextFunction) => {
  if (!(error instanceof Refusal)) return next(error);
  response.status(error.status).send(refusalPage(request.visitor, error.message));
});
