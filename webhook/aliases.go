package webhook

import "latlng/internal/storage/record"

// This package's signatures name these internal types. The aliases let a program outside the
// module name them too.
type (
	// A Definition is a hook, a channel or a subscription as the log stores it.
	Definition = record.Hook

	// A Delivery says where and how a Definition's jobs are sent.
	Delivery = record.Delivery

	// A Lane is a part of the webhook queue with its own limits: the fences' or the subscriptions'.
	Lane = record.Lane

	// A Record is one entry of a batch in the log.
	Record = record.Record
)
