package rpc

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// reflect asks the server for the files that describe a service.
func (c *Client) reflect(ctx context.Context, service string) (files *protoregistry.Files, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.server.Timeout, time.Minute))
	defer cancel()
	for _, version := range []string{"v1", "v1alpha"} { // which have the same messages
		var stream grpc.ClientStream
		stream, err = c.conns[0].NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/grpc.reflection."+version+".ServerReflection/ServerReflectionInfo")
		if err == nil {
			files, err = readFiles(stream, service)
		}
		if status.Code(err) != codes.Unimplemented {
			break
		}
	}
	s, isStatus := status.FromError(err)
	switch host := c.server.URL.Host; {
	case err == nil || !isStatus:
		return files, err
	case s.Code() == codes.Unimplemented:
		return nil, fmt.Errorf("%s does not offer gRPC reflection\nhave it call reflection.Register, or pass --protoset with a descriptor set", host)
	case c.ownFailure(ctx, s) != nil:
		return nil, fmt.Errorf("cannot ask %s about its gRPC methods: %w", host, c.ownFailure(ctx, s))
	default:
		return nil, fmt.Errorf("%s answers gRPC reflection with the status %s\npass the headers that it needs with -H, or a descriptor set with --protoset", host, s.Code())
	}
}

func readFiles(stream grpc.ClientStream, service string) (*protoregistry.Files, error) {
	var set descriptorpb.FileDescriptorSet
	has := func(name string) bool {
		return slices.ContainsFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == name })
	}
	ask := func(request *reflection.ServerReflectionRequest) (*reflection.ServerReflectionResponse, error) {
		response := new(reflection.ServerReflectionResponse)
		if err := stream.SendMsg(request); err != nil && err != io.EOF { // the reply has the cause of that
			return nil, err
		}
		if err := stream.RecvMsg(response); err != nil {
			return nil, err
		}
		for _, data := range response.GetFileDescriptorResponse().GetFileDescriptorProto() {
			file := new(descriptorpb.FileDescriptorProto)
			if err := proto.Unmarshal(data, file); err != nil {
				return nil, err
			} else if !has(file.GetName()) {
				set.File = append(set.File, file)
			}
		}
		return response, nil
	}

	if _, err := ask(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service}}); err != nil {
		return nil, err
	}
	if len(set.File) == 0 {
		response, _ := ask(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}}) // only for the message
		var others []string
		for _, other := range response.GetListServicesResponse().GetService() {
			others = append(others, other.GetName())
		}
		return nil, noService(service, others)
	}
	const mostFiles = 5000
	for i := 0; i < min(len(set.File), mostFiles); i++ {
		for _, name := range set.File[i].Dependency {
			if has(name) {
				continue
			}
			if _, err := ask(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_FileByFilename{FileByFilename: name}}); err != nil {
				return nil, err
			}
		}
	}
	// Servers often lack a file that only declares options.
	return protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&set)
}
