package command

import (
	"context"
	"errors"
	"time"
)

// The reasons for which a command is cut short. Each completes "not finished, as".
var (
	ErrBudget      = errors.New("the budget ran out")
	ErrInterrupted = errors.New("hotline was interrupted")
)

// Within returns a context that ends in time for the command to report within budget. A budget of 0 is none.
func Within(ctx context.Context, budget time.Duration) (context.Context, context.CancelFunc) {
	const toReport = 400 * time.Millisecond
	if budget == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, budget-min(budget/4, toReport), ErrBudget)
}

// WhyCutShort returns one of the reasons if err is due to the end of ctx, or else nil.
func WhyCutShort(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() == nil:
		return nil
	case errors.Is(context.Cause(ctx), ErrBudget):
		return ErrBudget
	}
	return ErrInterrupted
}
