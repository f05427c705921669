// The shop's HTML.
import { countItems, type Line, totals } from "./cart";
import type { Product } from "./catalog";
import type { Order } from "./orders";
import type { Visitor } from "./visitors";

function money(cents: number): string {
  return `$${(cents / 100).toFixed(2)}`;
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function layout({ cart, user }: Visitor, title: string, content: string): string {
  return `<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>${title} · Kettle &amp; Crow</title>
  <link rel="icon" href="data:,">
  <link rel="stylesheet" href="/shop.css">
  <script type="module" src="/shop.js"></script>
</head>
<body>
  <header>
    <a class="brand" href="/">Kettle &amp; Crow</a>
    <nav>
      ${user ? `<span>Hello, ${user.name}</span> <a href="/orders">Orders</a>` : `<a href="/sign-in">Sign in</a>`}
      <a href="/cart">Cart <span class="badge" data-testid="cart-count">${countItems(cart)}</span></a>
    </nav>
  </header>
  <main>
    <h1>${title}</h1>
    ${content}
  </main>
  <footer>Roasted every Monday. Free shipping from $50.</footer>
</body>
</html>`;
}

function productCard(product: Product): string {
  return `<li class="product-card">
    <div class="bag ${product.roast}" aria-hidden="true"></div>
    <h2>${product.name}</h2>
    <p>${product.notes}</p>
    <strong class="price">${money(product.price)}</strong>
    <button type="button" data-product="${product.id}">Add to cart</button>
  </li>`;
}

export function catalogPage(visitor: Visitor, query: string, products: Product[]): string {
  return layout(
    visitor,
    "Coffee for the whole office",
    `<form class="search" role="search">
      <input type="search" name="q" value="${escapeHtml(query)}" aria-label="Name or flavor"
        placeholder="Try cocoa" data-testid="search-input">
      <button>Search</button>
    </form>
    ${products.length === 0 ? "<p>No coffee matches your search.</p>" : ""}
    <ul class="products">${products.map(productCard).join("")}</ul>`,
  );
}

function cartRow({ product, quantity }: Line): string {
  return `<tr><td>${product.name}</td><td>${quantity}</td><td>${money(product.price * quantity)}</td></tr>`;
}

export function cartPage(visitor: Visitor): string {
  const { cart } = visitor;
  if (cart.lines.length === 0) {
    return layout(visitor, "Your cart", "<p>Your cart is empty.</p>");
  }
  const { subtotal, shipping, total } = totals(cart);
  return layout(
    visitor,
    "Your cart",
    `<div class="checkout">
      <table>
        <thead><tr><th>Coffee</th><th>Bags</th><th>Price</th></tr></thead>
        <tbody>${cart.lines.map(cartRow).join("")}</tbody>
      </table>
      <form class="panel" method="post" action="/orders">
        <dl>
          <dt>Subtotal</dt><dd id="subtotal">${money(subtotal)}</dd>
          <dt>Shipping</dt><dd id="shipping">${shipping === 0 ? "Free" : money(shipping)}</dd>
          <dt>Total</dt><dd id="total">${money(total)}</dd>
        </dl>
        <input type="hidden" name="paymentKey" value="${cart.id}">
        <button>Place order</button>
      </form>
    </div>`,
  );
}

export function signInPage(visitor: Visitor): string {
  return layout(
    visitor,
    "Welcome back",
    `<form class="panel" method="post" action="/sign-in">
      <label>Email <input type="email" name="email" required></label>
      <label>Password <input type="password" name="password" required></label>
      <button>Sign in</button>
    </form>`,
  );
}

function orderRow({ id, buyer, status, total }: Order): string {
  return `<tr>
    <td><a href="/orders/${id}">Order ${id}</a></td><td>${buyer}</td><td>${status}</td><td>${money(total)}</td>
  </tr>`;
}

export function ordersPage(visitor: Visitor, orders: Order[]): string {
  return layout(
    visitor,
    "Your company's orders",
    `<table>
      <thead><tr><th>Order</th><th>Buyer</th><th>Status</th><th>Total</th></tr></thead>
      <tbody>${orders.map(orderRow).join("")}</tbody>
    </table>`,
  );
}

export function orderPage(visitor: Visitor, order: Order): string {
  return layout(
    visitor,
    `Order ${order.id}`,
    `<form class="panel" method="post" action="/orders/${order.id}/refund">
      <dl>
        <dt>Buyer</dt><dd>${order.buyer}</dd>
        <dt>Status</dt><dd id="status">${order.status}</dd>
        <dt>Total</dt><dd id="total">${money(order.total)}</dd>
      </dl>
      ${order.status === "Paid" ? "<button>Refund</button>" : ""}
    </form>`,
  );
}

export function refusalPage(visitor: Visitor, message: string): string {
  return layout(visitor, "Sorry", `<p role="alert">${escapeHtml(message)}</p>`);
}
