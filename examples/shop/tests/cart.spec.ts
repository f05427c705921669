// The cart and its totals.
import { expect, test } from "./fixtures";
import { SHIPPING, TOTAL } from "./selectors";

test("adds a coffee to the cart", async ({ page, shop }) => {
  await shop.add("Slow Sunday");
  await shop.openCart();
  await expect(page.getByRole("cell", { name: "Slow Sunday" })).toBeVisible();
});

test("charges shipping on a small order", async ({ page, returningCustomer }) => {
  await returningCustomer.openCart();
  await expect(page.locator(SHIPPING)).toHaveText("$5.00");
  await expect(page.locator(TOTAL)).toHaveText("$19.00");
});

test("charges for every bag", async ({ page, shop }) => {
  await shop.add("First Light");
  await shop.add("First Light");
  await shop.openCart();
  await expect(page.locator(TOTAL)).toHaveText("$41.00");
});
