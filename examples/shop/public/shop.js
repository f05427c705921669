// Adds a coffee to the cart without leaving the page.
const badge = document.querySelector(".badge");

for (const button of document.querySelectorAll("[data-product]")) {
  button.addEventListener("click", async () => {
    const response = await fetch("/api/cart", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ productId: button.dataset.product }),
    });
    if (response.ok) badge.textContent = (await response.json()).count;
  });
}
