// Package progress shows a run's steps in Dagger's display. Dagger does not
// scrub what a module itself says, so all of it passes the redactor here.
package progress

import (
	"context"
	"io"

	telemetry "github.com/dagger/otel-go"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"

	"nightwheel/pipeline/report"
)

const scope = "nightwheel"

// Start opens a step. Call done with the address of the step's error.
func Start(ctx context.Context, redactor *report.Redactor, name string) (_ context.Context, done func(*error)) {
	ctx, span := otel.Tracer(scope).Start(ctx, redactor.String(name), telemetry.Reveal())
	return ctx, func(err *error) {
		if *err != nil {
			span.SetStatus(codes.Error, redactor.String((*err).Error()))
		} else {
			span.SetStatus(codes.Ok, "")
		}
		span.End()
	}
}

// Output shows text as that of the current step.
func Output(ctx context.Context, redactor *report.Redactor) io.WriteCloser {
	return redactor.Writer(telemetry.NewWriter(ctx, scope))
}
