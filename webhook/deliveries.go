package webhook

import (
	"context"
	"slices"
)

// Deliveries lists the matching successes as Jobs does, but in the order of their delivery, with the
// newest first. The filter's Status is not used.
func (o *Outbox) Deliveries(ctx context.Context, f Filter, cursor uint64, limit int) (Page, error) {
	f.Status, limit = StatusSuccess, min(max(limit, 1), maxPage)
	var page Page
	err := o.mail.ask(ctx, knowsAll, func(w *worker) (bool, error) {
		if _, err := w.selectHooks(f.Selector); err != nil {
			return true, err
		}
		for _, e := range slices.Backward(w.successes.matching(newSearch(f, 0), w.scheduler.Now)) {
			if cursor != 0 && e.ordinal > cursor {
				continue
			}
			if len(page.Jobs) == limit {
				page.Cursor = e.ordinal
				break
			}
			page.Jobs = append(page.Jobs, e.describe())
		}
		return true, nil
	})
	if err != nil {
		return Page{}, err
	}
	return page, nil
}
