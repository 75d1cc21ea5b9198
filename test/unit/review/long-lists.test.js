import { expect, test, vi } from "vitest";
import { diffModels } from "../../../generator/review/diff/diff.ts";
import { sampleModel } from "../../support/review.js";

const walked = vi.hoisted(() => ({ operands: 0 }));

vi.mock("../../../runtime/policy/operators/compare.ts", async (original) => {
  const compare = await original();
  const isOneOf = (value, operands, comparison) => {
    walked.operands += operands.length;
    return compare.isOneOf(value, operands, comparison);
  };
  return { ...compare, isOneOf };
});

const listing = (length) =>
  sampleModel({ "search.checks": [{ arg: "query", one_of: Array.from({ length }, (_, index) => `v${index}`) }] });

test("a list's last entry is found as the gain, with work in proportion to the list", async () => {
  const work = async (length) => {
    const models = [listing(length), listing(length + 1)];
    walked.operands = 0;
    const [gain] = (await diffModels(...models)).changes;
    expect(gain).toMatchObject({ effect: "widens", example: { args: { query: `v${length}` } } });
    return walked.operands;
  };
  expect((await work(3000)) / (await work(300))).toBeLessThan(12);
});
