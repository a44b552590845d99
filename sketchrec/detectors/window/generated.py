"""Generated pages for the training of `window`."""

from sketchrec.detectors.units import generate_batch_pages
from sketchrec.step import Batch
from sketchrec.synthetic.page import GENERATED_PREFIX

BASE_PAGE_COUNT = 8
PAGE_LIMIT = 80


def generate_batch(batch: Batch, name: str) -> Batch:
    """Return the batch of generated pages for the fit of step `name`.

    Windows have no partial labels, so pages with generated ink that may be a symbol are left out.
    """
    assert batch.derive_batch
    page_count = min(BASE_PAGE_COUNT + len(batch.sketches), PAGE_LIMIT)
    pages, _, conflicts = generate_batch_pages(batch, page_count, batch.create_generator(name, "pages"), True)
    ambiguous = {GENERATED_PREFIX + kind for kind in conflicts.classes}
    return batch.derive_batch(
        [page for page in pages if ambiguous.isdisjoint(item.label for item in page.background)]
    )
