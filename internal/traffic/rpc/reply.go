package rpc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/hotline/hotline/internal/traffic/replies"
)

// Ask is Send for a reply that is to be compared. Its body is the message as JSON, under the names of the .proto file.
func (c *Client) Ask(ctx context.Context, call *Call) (replies.Reply, error) {
	var message []byte
	var header, trailer metadata.MD
	s, err := c.invoke(ctx, call, &message, append(slices.Clip(call.options), grpc.Header(&header), grpc.Trailer(&trailer)))
	if err != nil {
		return replies.Reply{}, err
	}
	reply := replies.Reply{Values: map[string]string{"status": s.Code().String()}, Texts: map[string][]byte{"body": []byte(s.Message())}}
	for name, values := range metadata.Join(header, trailer) {
		reply.Values["header."+name] = strings.ToValidUTF8(strings.Join(values, ", "), "")
		if strings.HasSuffix(name, "-bin") {
			reply.Values["header."+name] = fmt.Sprintf("%x", values)
		}
	}
	if s == nil {
		var unknown []byte
		if reply.Texts["body"], unknown = call.method.decode(message); len(unknown) > 0 {
			reply.Values["unknown fields"] = fmt.Sprintf("%x", unknown)
		}
	}
	return reply, nil
}

// decode returns a reply as JSON, and the bytes that its descriptor does not account for, which JSON would drop.
func (m *method) decode(data []byte) (text, unknown []byte) {
	message := dynamicpb.NewMessage(m.Output())
	err := proto.UnmarshalOptions{Resolver: m.types, AllowPartial: true}.Unmarshal(data, message)
	if err == nil {
		text, err = protojson.MarshalOptions{Resolver: m.types, UseProtoNames: true, EmitDefaultValues: true, AllowPartial: true}.Marshal(message)
	}
	if err == nil {
		err = protorange.Options{Stable: true, Resolver: m.types}.Range(message, func(path protopath.Values) error {
			if inner, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
				unknown = append(unknown, inner.GetUnknown()...)
			}
			return nil
		}, nil)
	}
	if err != nil {
		return data, nil // it is compared whole
	}
	return text, unknown
}
