package rpc

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/traffic/rpc/rpctest"
)

func ask(t *testing.T, hasReflection bool, methods *Methods, path, body string) (replies.Reply, error) {
	t.Helper()
	server, err := rpctest.Start(hasReflection)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	u, err := traffic.ParseTarget("grpc://" + server.Address + path)
	if err != nil {
		return replies.Reply{}, err
	}
	dial := func(context.Context) (net.Conn, error) { return net.Dial("tcp", server.Address) }
	c, err := NewClient(Server{URL: u, Dial: dial, Timeout: time.Minute}, methods, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	call, err := c.Encode(t.Context(), traffic.Request{URL: u, Body: []byte(body), Header: traffic.Header{{Name: "User", Value: "ann"}}})
	if err != nil {
		return replies.Reply{}, err
	}
	return c.Ask(t.Context(), call)
}

// descriptorSet writes the server's files, after edit has changed them.
func descriptorSet(t *testing.T, edit func(*descriptorpb.FileDescriptorProto)) *Methods {
	var set descriptorpb.FileDescriptorSet
	set.File = append(set.File, protodesc.ToFileDescriptorProto(pb.File_grpc_testing_test_proto))
	for i := range pb.File_grpc_testing_test_proto.Imports().Len() {
		file := protodesc.ToFileDescriptorProto(pb.File_grpc_testing_test_proto.Imports().Get(i))
		edit(file)
		set.File = append(set.File, file)
	}
	data, _ := proto.Marshal(&set)
	path := filepath.Join(t.TempDir(), "test.protoset")
	os.WriteFile(path, data, 0o600)
	methods, err := ReadMethods(path)
	if err != nil {
		t.Fatal(err)
	}
	return methods
}

func TestReplyIsJSON(t *testing.T) {
	for name, methods := range map[string]*Methods{"reflection": nil, "descriptor set": descriptorSet(t, func(*descriptorpb.FileDescriptorProto) {})} {
		reply, err := ask(t, methods == nil, methods, rpctest.Path, "\ufeff{\"responseSize\": 3,\r\n\"fill_username\": true}")
		body := strings.ReplaceAll(string(reply.Texts["body"]), " ", "")
		if err != nil || reply.Values["status"] != "OK" || !strings.Contains(body, `"body":"AAAA"},"username":"ann","oauth_scope":""`) || reply.Values["unknown fields"] != "" {
			t.Errorf("%s: got %v and %s, %v", name, reply.Values, body, err)
		}
	}
}

func TestReplyHasItsStatus(t *testing.T) {
	reply, err := ask(t, true, nil, rpctest.Path, `{"response_status": {"code": 5, "message": "no such item"}}`)
	if err != nil || reply.Values["status"] != "NotFound" || string(reply.Texts["body"]) != "no such item" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestFieldsThatAnOldDescriptorLacksAreCompared(t *testing.T) {
	old := descriptorSet(t, func(file *descriptorpb.FileDescriptorProto) {
		for _, message := range file.MessageType {
			if message.GetName() == "Payload" {
				message.Field = message.Field[:1]
			}
		}
	})
	if reply, err := ask(t, false, old, rpctest.Path, `{"response_size": 2}`); err != nil || reply.Values["unknown fields"] != "12020000" {
		t.Errorf("got %v, %v", reply.Values, err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct{ path, body, want string }{
		{"", "", `names no gRPC method`},
		{"/a/b/c", "", `names no gRPC method`},
		{"/shop.Cart/Add", "", `no gRPC service shop.Cart\nuse one of .*grpc.testing.TestService`},
		{"/grpc.testing.TestService/Unary", "", `has no method Unary\nit has EmptyCall, UnaryCall`},
		{"/grpc.testing.TestService/FullDuplexCall", "", `is a streaming method`},
		{rpctest.Path, `{"size": 1}`, `unknown field "size"\nits fields are response_type, response_size`},
		{rpctest.Path, `{"response_size": "sesame"}`, `invalid value for int32 field responseSize\n`},
		{rpctest.Path, `sesame`, `is not a grpc.testing.SimpleRequest in JSON`},
	} {
		if _, err := ask(t, true, nil, c.path, c.body); err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s %s: got %v, want %s", c.path, c.body, err, c.want)
		}
	}
	if _, err := ask(t, false, nil, rpctest.Path, ""); err == nil || !strings.Contains(err.Error(), "--protoset") {
		t.Errorf("without reflection: got %v", err)
	}
	if _, err := ReadMethods("rpc_test.go"); err == nil || !strings.Contains(err.Error(), "is not a descriptor set") {
		t.Errorf("with another file: got %v", err)
	}
}
