package resp

import "latlng/internal/budget"

// A Budget caps the buffers of many connections together. Config names it, so the alias lets a
// program outside the module name it too.
type Budget = budget.Pool
