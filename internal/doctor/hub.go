package doctor

import "context"

func hubKnowsGate(_ context.Context, s *Scene) []Finding {
	if s.Gate == nil || s.Gate.Hub == nil {
		return nil
	}
	joined := s.Gate.Hub
	if !joined.Confirmed {
		return only(Warning.because("The hub at %s knows this gate as %s, but not yet as yours, so its cards carry a warning.", joined.URL, joined.Gate).
			fix("Run `whogoes pair`, with the hub's password."))
	}
	return only(OK.because("The hub at %s knows this gate as %s.", joined.URL, joined.Gate))
}
