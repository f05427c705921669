// What the tests start from.
import { test as base, expect } from "@playwright/test";
import { ShopPage } from "./pages/shop";

interface Fixtures {
  shop: ShopPage;
  /** The shop, with one bag of House Blend in the cart. */
  returningCustomer: ShopPage;
}

export const test = base.extend<Fixtures>({
  shop: async ({ page }, use) => {
    const shop = new ShopPage(page);
    await shop.open();
    await use(shop);
  },
  returningCustomer: async ({ page, shop }, use) => {
    const response = await page.request.post("/api/cart", { data: { productId: "house-blend" } });
    await expect(response).toBeOK();
    await use(shop);
  },
});

export { expect };
