package main

// This file is a scripted model. It speaks enough of three APIs for real coding agents to work with it.

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

// A conversation is what a model is sent.
type conversation struct {
	text    string // the whole request
	tools   []toolName
	results []string // of its calls so far, as JSON
}

type toolName struct {
	Name      string `json:"name"`
	namespace string
}

// A move is a call of a tool or, with no name, the final answer.
type move struct {
	toolName
	arguments map[string]string
	text      string
}

// call returns a call of the first of the names that some tool's ends in.
func (c conversation) call(arguments map[string]string, names ...string) move {
	for _, name := range names {
		for _, tool := range c.tools {
			if strings.HasSuffix("_"+tool.namespace+"_"+tool.Name, "_"+name) {
				return move{toolName: tool, arguments: arguments}
			}
		}
	}
	return move{text: fmt.Sprint("I have no tool called ", names, ", only ", c.tools)}
}

type model struct {
	script func(conversation) move
	calls  atomic.Int64
}

// request has the parts of all three APIs that tell of tools.
type request struct {
	Stream bool
	Tools  []struct {
		toolName
		Tools, FunctionDeclarations []toolName
	}
	Messages []struct{ Content json.RawMessage }
	Input    []struct {
		Type   string
		Output json.RawMessage
	}
	Contents []struct {
		Parts []struct{ FunctionResponse json.RawMessage }
	}
}

func (r request) conversation() (c conversation) {
	for _, tool := range r.Tools {
		c.tools = append(append(c.tools, tool.toolName), tool.FunctionDeclarations...)
		for _, inner := range tool.Tools {
			c.tools = append(c.tools, toolName{inner.Name, tool.Name})
		}
	}
	for _, message := range r.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // or it is plain text
		for _, block := range blocks {
			if block.Type == "tool_result" {
				c.results = append(c.results, string(block.Content))
			}
		}
	}
	for _, item := range r.Input {
		if item.Type == "function_call_output" {
			c.results = append(c.results, string(item.Output))
		}
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			if part.FunctionResponse != nil {
				c.results = append(c.results, string(part.FunctionResponse))
			}
		}
	}
	return c
}

func quoted[T string | map[string]string](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var parsed request
	if json.Unmarshal(body, &parsed) != nil || strings.Contains(strings.ToLower(r.URL.Path), "count") {
		http.NotFound(w, r)
		return
	}
	c, next := parsed.conversation(), move{text: "A title"}
	if c.text = string(body); len(c.tools) > 0 {
		next = m.script(c)
	}
	id := fmt.Sprint("call_", m.calls.Add(1))
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind, fields string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fields) }
	switch {
	case strings.HasSuffix(r.URL.Path, "/messages"):
		answerAsAnthropic(send, next, id)
	case strings.HasSuffix(r.URL.Path, "/responses"):
		answerAsOpenAI(send, next, id)
	default:
		part := `{"text":` + quoted(next.text) + `}`
		if next.Name != "" {
			part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, next.Name, quoted(next.arguments))
		}
		fmt.Fprintf(w, "data: {\"candidates\":[{\"content\":{\"role\":\"model\",\"parts\":[%s]},\"finishReason\":\"STOP\"}]}\n\n", part)
	}
}

func answerAsAnthropic(send func(kind, fields string), next move, id string) {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quoted(next.text)+`}`, "end_turn"
	if next.Name != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, id, next.Name)
		delta, stop = `{"type":"input_json_delta","partial_json":`+quoted(quoted(next.arguments))+`}`, "tool_use"
	}
	send("message_start", `,"message":{"id":"msg_`+id+`","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`)
	send("content_block_start", `,"index":0,"content_block":`+block)
	send("content_block_delta", `,"index":0,"delta":`+delta)
	send("content_block_stop", `,"index":0`)
	send("message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1}`)
	send("message_stop", "")
}

func answerAsOpenAI(send func(kind, fields string), next move, id string) {
	item := `{"type":"message","role":"assistant","id":"msg_` + id + `","content":[{"type":"output_text","text":` + quoted(next.text) + `}]}`
	if next.Name != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%s}`, id, next.Name, quoted(quoted(next.arguments)))
	}
	if next.namespace != "" {
		item = `{"namespace":` + quoted(next.namespace) + "," + item[1:]
	}
	send("response.created", `,"response":{"id":"`+id+`"}`)
	send("response.output_item.done", `,"item":`+item)
	send("response.completed", `,"response":{"id":"`+id+`"}`)
}
