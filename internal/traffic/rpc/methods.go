package rpc

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
)

// Methods describes gRPC methods from a descriptor set. The zero Methods asks the servers, once for each.
type Methods struct {
	files *protoregistry.Files
	mu    sync.Mutex
	known map[[2]string]*method // by server and path
}

type method struct {
	protoreflect.MethodDescriptor
	types *dynamicpb.Types
}

// ReadMethods reads a descriptor set, or returns the zero Methods for "".
func ReadMethods(path string) (*Methods, error) {
	const largest = 64 << 20
	const how = "write one with protoc --include_imports --descriptor_set_out=FILE, or with buf build -o FILE"
	if path == "" {
		return new(Methods), nil
	}
	data, err := textfile.Read(path, largest)
	if err != nil {
		return nil, err
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(data, &set); err != nil || len(set.File) == 0 {
		return nil, fmt.Errorf("%s is not a descriptor set\n%s", path, how)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", path, err, how)
	}
	return &Methods{files: files}, nil
}

// Anew returns m without what servers have told it. m may be nil.
func (m *Methods) Anew() *Methods {
	if m == nil {
		return new(Methods)
	}
	return &Methods{files: m.files}
}

func (m *Methods) find(ctx context.Context, c *Client, path string) (_ *method, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := [2]string{c.server.URL.Host, path}
	if known := m.known[key]; known != nil {
		return known, nil
	}
	serviceName, name, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if name == "" {
		return nil, fmt.Errorf("the URL names no gRPC method\nwrite it as %s://%s/PACKAGE.SERVICE/METHOD", c.server.URL.Scheme, c.server.URL.Host)
	}
	files := m.files
	if files == nil {
		if files, err = c.reflect(ctx, serviceName); err != nil {
			return nil, err
		}
	}
	descriptor, _ := files.FindDescriptorByName(protoreflect.FullName(serviceName))
	service, ok := descriptor.(protoreflect.ServiceDescriptor)
	if !ok {
		var all []string
		for file := range files.RangeFiles {
			all = append(all, namesIn(file.Services(), protoreflect.ServiceDescriptor.FullName)...)
		}
		return nil, noService(serviceName, all)
	}
	found := service.Methods().ByName(protoreflect.Name(name))
	switch {
	case found == nil:
		return nil, fmt.Errorf("%s has no method %s\nit has %s", serviceName, name, result.SomeOf(namesIn(service.Methods(), protoreflect.MethodDescriptor.Name), mostNames))
	case found.IsStreamingClient() || found.IsStreamingServer():
		return nil, fmt.Errorf("%s is a streaming method, and hotline makes only unary calls", path)
	case m.known == nil:
		m.known = map[[2]string]*method{}
	}
	m.known[key] = &method{found, dynamicpb.NewTypes(files)}
	return m.known[key], nil
}

const mostNames = 20

func noService(name string, others []string) error {
	if len(others) == 0 {
		return fmt.Errorf("there is no gRPC service %s, nor any other", name)
	}
	slices.Sort(others)
	return fmt.Errorf("there is no gRPC service %s\nuse one of %s", name, result.SomeOf(others, mostNames))
}

func fieldNames(message protoreflect.MessageDescriptor) string {
	if message.Fields().Len() == 0 {
		return "none"
	}
	return result.SomeOf(namesIn(message.Fields(), protoreflect.FieldDescriptor.Name), mostNames)
}

func namesIn[D protoreflect.Descriptor, Name ~string](list interface {
	Len() int
	Get(int) D
}, nameOf func(D) Name) (names []string) {
	for i := range list.Len() {
		names = append(names, string(nameOf(list.Get(i))))
	}
	return names
}
