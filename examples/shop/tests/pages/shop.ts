// The storefront, as a customer uses it.
import { expect, type Locator, type Page } from "@playwright/test";
import { PRODUCT } from "../selectors";

export class ShopPage {
  readonly products: Locator;
  readonly searchBox: Locator;
  readonly cartCount: Locator;

  constructor(readonly page: Page) {
    this.products = page.locator(PRODUCT);
    this.searchBox = page.getByTestId("search-input");
    this.cartCount = page.getByTestId("cart-count");
  }

  product(name: string): Locator {
    return this.products.filter({ hasText: name });
  }

  async open(): Promise<void> {
    await this.page.goto("/");
  }

  async signIn(email: string): Promise<void> {
    await this.page.goto("/sign-in");
    await this.page.getByLabel("Email").fill(email);
    await this.page.getByLabel("Password").fill("espresso");
    await this.page.getByRole("button", { name: "Sign in" }).click();
    await expect(this.page).toHaveURL("/");
  }

  async search(text: string): Promise<void> {
    await this.searchBox.fill(text);
    await this.searchBox.press("Enter");
  }

  async add(name: string): Promise<void> {
    const before = Number(await this.cartCount.textContent());
    await this.product(name).getByRole("button", { name: "Add to cart" }).click();
    await expect(this.cartCount).toHaveText(String(before + 1));
  }

  async openCart(): Promise<void> {
    await this.page.getByRole("link", { name: "Cart" }).click();
  }

  async finish(): Promise<void> {
    await this.page.getByRole("button", { name: "Place order" }).click();
  }
}
