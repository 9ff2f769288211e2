package schwab

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

func schema(properties object, required ...string) json.RawMessage {
	s := object{"type": "object", "additionalProperties": false, "properties": object{}}
	if properties != nil {
		properties["account"] = text("The account's last digits. Not needed if there is only one account.")
		properties["accountNumber"] = text("Another name for account.")
		s["properties"] = properties
	}
	if required != nil {
		s["required"] = required
	}
	raw, _ := json.Marshal(s) // literals always encode
	return raw
}

func text(description string) object {
	return object{"type": "string", "maxLength": 64, "description": description}
}

// choice takes each word in Schwab's capitals too.
func choice(description string, words ...string) object {
	for _, word := range slices.Clone(words) {
		words = append(words, strings.ToUpper(word))
	}
	return object{"type": "string", "enum": words, "description": description}
}

// respell takes words and numbers as they are typed: "Stop-Limit", an account as 1234, a quantity as "3".
func respell(fields object) {
	for name, value := range fields {
		text, isText := value.(string)
		switch text = strings.TrimSpace(text); name {
		case "side", "type", "duration", "session":
			if isText {
				fields[name] = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(text))
			}
		case "account", "accountNumber":
			if number, ok := value.(json.Number); ok {
				fields[name] = number.String()
			}
		case "quantity":
			if quantity, err := strconv.Atoi(text); err == nil {
				fields[name] = quantity
			}
		}
	}
}

func dollarsField(description string) object {
	return object{"type": []string{"string", "number"}, "exclusiveMinimum": 0, "description": description}
}

const dateHelp = "A date such as 2026-01-31, or an RFC 3339 time. "

func transactionsSchema() json.RawMessage {
	return schema(object{
		"from":   text(dateHelp + "Included."),
		"to":     text(dateHelp + "Included; the default is now."),
		"symbol": text("Only this symbol's."),
	}, "from")
}

func ordersSchema() json.RawMessage {
	return schema(object{
		"from": text(dateHelp + "The default is 60 days before the end."),
		"to":   text(dateHelp + "Included; the default is now."),
	})
}

func orderSchema() json.RawMessage {
	return schema(object{
		"side":       choice("The sides that open and close are for options.", slices.Sorted(maps.Keys(sides()))...),
		"symbol":     text(`A ticker such as "VTI", or an option such as "AAPL  270115C00200000".`),
		"quantity":   object{"type": "integer", "minimum": 1, "maximum": maxQuantity, "description": "Whole shares or contracts."},
		"type":       choice("Follows from the prices given; a market order must say so.", "market", "limit", "stop", "stop_limit"),
		"price":      dollarsField("The limit, in dollars a share."),
		"stop_price": dollarsField("The price that sets off a stop order."),
		"duration":   choice("The default is day.", "day", "good_till_cancel", "fill_or_kill"),
		"session":    choice("The default is normal; seamless adds the hours before and after.", "normal", "am", "pm", "seamless"),
	}, "side", "symbol", "quantity")
}

func cancelSchema() json.RawMessage {
	return schema(object{"order_id": object{"type": []string{"string", "integer"}, "description": "An orderId from schwab.orders."}}, "order_id")
}
