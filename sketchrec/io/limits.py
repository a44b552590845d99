"""Limits on input, all far above real corpora. docs/corpora.md lists them."""

MEBIBYTE = 2**20
GIBIBYTE = 2**30

MAX_FILE_BYTES = 16 * GIBIBYTE
# A document is parsed whole: a file that holds one sketch, or one line of a line-based file.
MAX_DOCUMENT_BYTES = 128 * MEBIBYTE
MAX_SKETCH_POINTS = 2_000_000
MAX_SVG_ELEMENTS = 500_000
# What `use` and `mask` references copy.
MAX_SVG_COPIES = 50_000
MAX_SVG_COPY_BYTES = 32 * MEBIBYTE
# These bound work that is not linear in the file's size.
MAX_SVG_SELECTOR_TESTS = 20_000_000
MAX_SVG_ERASER_TESTS = 300_000_000
MAX_SKETCH_SPANS = 1_000_000
# The square of a coordinate must be finite in float32.
MAX_COORDINATE = 1e18
MAX_NESTING_DEPTH = 100

MAX_ARCHIVE_BYTES = 64 * GIBIBYTE
MAX_ARCHIVE_MEMBERS = 2_000_000
# The ratio of expanded to compressed size is limited only above the minimum expanded size.
MAX_EXPANSION_RATIO = 200
MIN_LIMITED_EXPANSION_BYTES = 256 * MEBIBYTE
