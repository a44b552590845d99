"""Limits on input, all far above real corpora. docs/corpora.md lists them."""

MEBIBYTE = 2**20
GIBIBYTE = 2**30

MAX_FILE_BYTES = 16 * GIBIBYTE
# A document is parsed whole: a file that holds one sketch, or one line of a line-based file.
MAX_DOCUMENT_BYTES = 128 * MEBIBYTE
MAX_SKETCH_POINTS = 2_000_000
# svgelements needs about 500 bytes for each point.
MAX_SVG_POINTS = 500_000
MAX_SKETCH_SPANS = 1_000_000
# The square of a coordinate must be finite in float32.
MAX_COORDINATE = 1e18
MAX_NESTING_DEPTH = 100

MAX_ARCHIVE_BYTES = 64 * GIBIBYTE
MAX_ARCHIVE_MEMBERS = 2_000_000
# The ratio of expanded to compressed size is limited only above the minimum expanded size.
MAX_EXPANSION_RATIO = 200
MIN_LIMITED_EXPANSION_BYTES = 256 * MEBIBYTE
