//go:build linux

package idproxy

import (
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// rawCodec leaves messages as bytes, so that methods and fields which this program has never heard of pass unchanged.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (rawCodec) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = append([]byte(nil), data...) // gRPC reuses its buffer
	return nil
}

// relay passes on one call. It takes each for a stream in both directions, of which the other kinds are special cases.
func (p *proxy) relay(_ any, kubelet grpc.ServerStream) error {
	ctx := kubelet.Context()
	method, _ := grpc.Method(ctx)
	var first []byte
	firstErr := kubelet.RecvMsg(&first)
	if firstErr != nil && !errors.Is(firstErr, io.EOF) {
		return firstErr
	}
	first, err := p.rewrite(ctx, method, first)
	if err != nil {
		return err
	}

	headers, _ := metadata.FromIncomingContext(ctx)
	runtime, err := p.runtime.NewStream(metadata.NewOutgoingContext(ctx, headers), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method, grpc.ForceCodec(rawCodec{}))
	if err != nil {
		return err
	}
	go func() {
		// An error on either side shows in what the runtime's stream receives.
		for message, err := first, firstErr; err == nil && runtime.SendMsg(&message) == nil; {
			err = kubelet.RecvMsg(&message)
		}
		_ = runtime.CloseSend()
	}()
	return answer(runtime, kubelet)
}

func answer(runtime grpc.ClientStream, kubelet grpc.ServerStream) error {
	if headers, err := runtime.Header(); err == nil {
		_ = kubelet.SetHeader(headers) // fails only once they are sent
	}
	for {
		var message []byte
		if err := runtime.RecvMsg(&message); err != nil {
			if kubelet.SetTrailer(runtime.Trailer()); errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if err := kubelet.SendMsg(&message); err != nil {
			return err
		}
	}
}
