export {
  listOf,
  membersOf,
  pointerOf,
  resolveReference,
  type Subschema,
  subschemasOf,
} from "../../../runtime/schema/subschemas.js";
