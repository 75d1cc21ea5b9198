import { MemorySessions } from "../../runtime/store/memory-sessions.ts";
import { testSessionStore } from "../support/session-store-contract.js";

const store = new MemorySessions();

testSessionStore(() => store);
