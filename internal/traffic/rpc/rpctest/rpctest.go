// Package rpctest is a gRPC server for tests and benchmarks.
package rpctest

import (
	"context"
	"net"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
)

// Path is that of the one method. Its request's JSON may have "response_size", "fill_username"
// to echo the header "user", and "response_status" with a "code". For a negative size it never answers.
const Path = "/grpc.testing.TestService/UnaryCall"

// A Server counts its calls.
type Server struct {
	pb.UnimplementedTestServiceServer
	*grpc.Server
	Address string
	Calls   atomic.Int64
}

// Start listens on loopback. The caller must Stop the server.
func Start(hasReflection bool, options ...grpc.ServerOption) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{Server: grpc.NewServer(options...), Address: listener.Addr().String()}
	if pb.RegisterTestServiceServer(s.Server, s); hasReflection {
		reflection.Register(s.Server)
	}
	go s.Serve(listener)
	return s, nil
}

// UnaryCall implements the method.
func (s *Server) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	s.Calls.Add(1)
	if code := r.GetResponseStatus().GetCode(); code != 0 {
		return nil, status.Error(codes.Code(code), r.ResponseStatus.Message)
	}
	if r.ResponseSize < 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	response := &pb.SimpleResponse{Payload: &pb.Payload{Body: make([]byte, r.ResponseSize)}}
	if users := metadata.ValueFromIncomingContext(ctx, "user"); r.FillUsername && len(users) > 0 {
		response.Username = users[0]
	}
	return response, nil
}
