package runnertest

import (
	"encoding/json"
	"fmt"
	"net/http"
)

type object = map[string]any

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // a test scripted something that is not JSON
	}
	return string(data)
}

// events sends one server-sent event.
type events func(kind string, fields object)

func newEvents(w http.ResponseWriter) events {
	w.Header().Set("Content-Type", "text/event-stream")
	return func(kind string, fields object) {
		fields["type"] = kind
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(fields))
	}
}

func (c Call) arguments() string {
	if c.Input == nil {
		return "{}"
	}
	return encode(c.Input)
}

func (s Step) anthropic(send events, n int, answerByTool bool) {
	usage := object{"input_tokens": 1, "output_tokens": 1}
	send("message_start", object{"message": object{
		"id": fmt.Sprint("msg_", n), "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}})
	index, stop := 0, "end_turn"
	block := func(start, delta object) {
		send("content_block_start", object{"index": index, "content_block": start})
		send("content_block_delta", object{"index": index, "delta": delta})
		send("content_block_stop", object{"index": index})
		index++
	}
	call := func(name, arguments string) {
		stop = "tool_use"
		block(object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", n, index), "name": name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": arguments})
	}
	if s.Thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": "scripted"}, object{"type": "thinking_delta", "thinking": s.Thinking})
	}
	if s.Answer != nil && !answerByTool {
		s.Text += encode(s.Answer)
	}
	if s.Text != "" {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": s.Text})
	}
	for _, c := range s.Calls {
		if c.Server != "" {
			c.Tool = "mcp__" + c.Server + "__" + c.Tool
		}
		call(c.Tool, c.arguments())
	}
	if s.Answer != nil && answerByTool {
		call("StructuredOutput", encode(s.Answer))
	}
	send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
	send("message_stop", object{})
}

func (s Step) openAI(send events, n int) {
	id := fmt.Sprint("resp_", n)
	send("response.created", object{"response": object{"id": id}})
	item := func(fields object) { send("response.output_item.done", object{"item": fields}) }
	if s.Thinking != "" {
		item(object{"type": "reasoning", "id": "rs_" + id, "summary": []object{{"type": "summary_text", "text": s.Thinking}}})
	}
	if s.Answer != nil {
		s.Text += encode(s.Answer)
	}
	if s.Text != "" {
		item(object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []object{{"type": "output_text", "text": s.Text}}})
	}
	for i, c := range s.Calls {
		fields := object{"type": "function_call", "call_id": fmt.Sprintf("call_%d_%d", n, i), "name": c.Tool, "arguments": c.arguments()}
		if c.Raw != "" {
			fields["type"], fields["input"] = "custom_tool_call", c.Raw
		}
		if c.Server != "" {
			fields["namespace"] = "mcp__" + c.Server
		}
		item(fields)
	}
	send("response.completed", object{"response": object{"id": id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}})
}
