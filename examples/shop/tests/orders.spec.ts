// Paying and refunding.
import { expect, test } from "./fixtures";
import { ORDER_STATUS, TOTAL } from "./selectors";

test("pays for an order", async ({ page, shop }) => {
  await shop.signIn("ben@harbor.example");
  await shop.add("Night Ferry");
  await shop.openCart();
  await shop.finish();
  await expect(page.locator(ORDER_STATUS)).toHaveText("Paid");
  await expect(page.locator(TOTAL)).toHaveText("$20.00");
});

test("a manager refunds an order", async ({ page, returningCustomer }) => {
  await returningCustomer.signIn("maya@harbor.example");
  await returningCustomer.openCart();
  await returningCustomer.finish();
  await page.getByRole("button", { name: "Refund" }).click();
  await expect(page.locator(ORDER_STATUS)).toHaveText("Refunded");
});

test("a buyer cannot refund an order", async ({ page, shop }) => {
  await shop.signIn("ben@harbor.example");
  await page.getByRole("link", { name: "Orders" }).click();
  await page.getByRole("link", { name: "Order 1001" }).click();
  await page.getByRole("button", { name: "Refund" }).click();
  await expect(page.getByRole("alert")).toHaveText("Only a manager can refund an order.");
});
