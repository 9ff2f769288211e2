package config

// Hub is the hub that a gate has joined.
type Hub struct {
	URL string `json:"url,omitempty"`
}

func (h Hub) validate() error { return checkURL("hub.url", h.URL) }
