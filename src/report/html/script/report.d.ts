// The data that the Rust files above write into the page. The scripts beside this file are joined into one.

type Severity = "error" | "warning" | "note";
type Lane = "host" | "device" | "upload" | "download" | "skipped upload" | "skipped download";

interface Step {
  /** An index into `ReportData.files`. */
  file: number;
  range: [line: number, column: number, endLine: number, endColumn: number];
  message: string;
  lane?: Lane;
}

interface Patch {
  file: string;
  line: number;
  /** Each begins with `-`, `+` or a space. */
  lines: string[];
}

interface Finding {
  /** It stays the same when lines move. */
  id: string;
  rule: string;
  severity: Severity;
  message: string;
  symbol: string | null;
  /** Those of the findings that were merged or folded into this one. */
  other_symbols: string[];
  help: string | null;
  fix: { message: string; is_safe: boolean; patches: Patch[] } | null;
  steps: Step[];
  /** The index of the step at which the finding stands. */
  primary: number;
}

interface SourceFile {
  name: string;
  /** Only the lines near a step. */
  lines: Record<number, string | undefined>;
}

interface Gap {
  kind: "unknown" | "inactive" | "guessed" | "unparsed";
  /** The first, of `count` directive lines that have the same reason. */
  line: number;
  count: number;
  reason: string;
}

interface CoveredFile {
  name: string;
  analyzed: number;
  inactive: number;
  unparsed: number;
  gaps: Gap[];
}

interface Question {
  name: string;
  proved: number;
  violated: number;
  unknown: number;
}

interface Transfer {
  storage: string;
  direction: string;
  implicit: boolean;
  bytes: number | null;
  size: string;
  /** Its size, with a guess for each extent that is not a constant. */
  weight: number;
  file: string;
  line: number;
  loop_depth: number;
  needed: boolean;
}

interface ReportData {
  /** The largest first. */
  transfers: Transfer[];
  project: string;
  revision: string | null;
  version: string;
  /** What the run could not do. */
  errors: string[];
  /** The findings that are not listed. */
  omissions: string[];
  summary: string[];
  files: SourceFile[];
  findings: Finding[];
  coverage: { questions: Question[]; files: CoveredFile[] };
}

// The script's own types.

/** A finding, with what the filters look at. */
interface Row {
  finding: Finding;
  place: string;
  file: string;
  /** Its file, and each folder above that. */
  paths: string[];
  /** All its text, in lower case. */
  words: string;
}

interface Filters {
  search: string;
  rule: string;
  path: string;
  hidden: string[];
}

/** All that the page's address holds. */
interface Address extends Filters {
  /** The chosen finding's, or empty for the first. */
  id: string;
  view: "findings" | "coverage" | "transfers";
}

/** What a folder or a file holds. */
type Totals = Record<Severity | "analyzed" | "inactive" | "unparsed" | "unknown", number>;
