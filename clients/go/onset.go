// Package onset is a client of Onset, a streaming text-to-speech service.
// It adds streaming and errors to the generated stubs in onset/onsetv1.
package onset

//go:generate protoc -I ../../protos --go_out=. --go_opt=module=onset --go-grpc_out=. --go-grpc_opt=module=onset onset/v1/tts.proto

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"onset/onsetv1"
)

// Event holds one of started, segment, audio, segment_end, flushed and finished.
type Event = onsetv1.StreamSynthesizeResponse

// Config has a default for every field, and may be nil.
type Config = onsetv1.SynthesisConfig

// WithKey makes the calls under ctx send an API key or a token, whether by Speak or by the stubs.
func WithKey(ctx context.Context, key string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+strings.TrimSpace(key))
}

// Speak says the tokens as they come, until the channel is closed, and passes each event to handle.
// It returns nil once the whole turn has arrived. To interrupt it, cancel ctx or return an error
// from handle. It then stops reading tokens, so their sender should watch ctx too.
func Speak(ctx context.Context, conn grpc.ClientConnInterface, config *Config, tokens <-chan string, handle func(*Event) error) error {
	ctx, cancel := context.WithCancel(withOrderingHeader(ctx, config))
	defer cancel()
	stream, err := onsetv1.NewTextToSpeechServiceClient(conn).StreamSynthesize(ctx)
	if err != nil {
		return err
	}
	go send(ctx, stream, config, tokens)
	for {
		event, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		if err != nil {
			return err
		}
		if err := handle(event); err != nil {
			return err
		}
		if event.GetFinished() != nil {
			// Waiting for the status keeps the deferred cancel from looking like barge-in.
			_, _ = stream.Recv()
			return nil
		}
	}
}

// withOrderingHeader lets a balancer send the turns that share an ordering key to one replica.
func withOrderingHeader(ctx context.Context, config *Config) context.Context {
	key := config.GetOrdering().GetKey()
	if key == "" {
		return ctx
	}
	escaped := strings.ReplaceAll(url.QueryEscape(key), "+", "%20")
	return metadata.AppendToOutgoingContext(ctx, "onset-ordering-key", escaped)
}

// send leaves errors to the reader, which gets the call's real status.
func send(ctx context.Context, stream onsetv1.TextToSpeechService_StreamSynthesizeClient, config *Config, tokens <-chan string) {
	for err := stream.Send(&onsetv1.StreamSynthesizeRequest{Config: config}); err == nil; {
		select {
		case <-ctx.Done():
			return
		case token, open := <-tokens:
			if !open {
				_ = stream.CloseSend()
				return
			}
			err = stream.Send(&onsetv1.StreamSynthesizeRequest{Text: token})
		}
	}
}

// Text gives tokens that are all known already.
func Text(tokens ...string) <-chan string {
	channel := make(chan string, len(tokens))
	for _, token := range tokens {
		channel <- token
	}
	close(channel)
	return channel
}

// Reason tells why the server refused or failed a call, such as "UNKNOWN_VOICE", and how long it
// asks the caller to wait before trying again. Both are zero for an error from anywhere else.
func Reason(err error) (reason string, retryAfter time.Duration) {
	for _, detail := range status.Convert(err).Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			reason = detail.GetReason()
		case *errdetails.RetryInfo:
			retryAfter = detail.GetRetryDelay().AsDuration()
		}
	}
	return reason, retryAfter
}
