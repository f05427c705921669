// Browsing and searching.
import { expect, test } from "./fixtures";
import { PRICE } from "./selectors";

test("lists every coffee", async ({ shop }) => {
  await expect(shop.products).toHaveCount(6);
});

test("shows a coffee's price", async ({ shop }) => {
  await expect(shop.product("First Light").locator(PRICE)).toHaveText("$18.00");
});

test("finds coffees by flavor", async ({ shop }) => {
  await shop.search("cocoa");
  await expect(shop.products.getByRole("heading")).toHaveText(["Night Ferry", "Old Lantern"]);
});

test("says when nothing matches", async ({ page, shop }) => {
  await shop.search("tea");
  await expect(page.getByText("No coffee matches your search.")).toBeVisible();
});
