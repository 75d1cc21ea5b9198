/** A member that is passed on or read later. If it is large and has more than `maxValues`, it stays in its bytes. */
export class Payload {
  readonly maxValues: number;
  /** Whether a long string in it stays in its bytes also when the rest is parsed. */
  readonly keepsText: boolean;

  constructor(maxValues: number, keepsText: boolean) {
    this.maxValues = maxValues;
    this.keepsText = keepsText;
  }
}

/** Where an object's payloads are. `"*"` stands for any other member, and for a list in the object's place. */
export interface Payloads {
  readonly [member: string]: Payloads | Payload;
}
