"""The colors of labels, shared by drawings and the report."""

PALETTE = (
    "#2563eb",
    "#ea580c",
    "#059669",
    "#c026d3",
    "#b8860b",
    "#0891b2",
    "#7c3aed",
    "#65a30d",
    "#ec4899",
    "#92400e",
    "#1e3a8a",
    "#9f1239",
)
