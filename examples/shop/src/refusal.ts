// A request that the shop turns down, with the HTTP status and the words to show.
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}
