package hub

import (
	"testing"

	"github.com/whogoes/whogoes/internal/fault"
)

func TestPasswordsPastTheQueueAreRefusedUnhashed(t *testing.T) {
	h := &hasher{slots: make(chan struct{}, 1)}
	h.slots <- struct{}{}
	answers := make(chan error)
	for range maxHashQueue + 1 {
		go func() {
			_, err := h.hash(t.Context(), "a password", nil, 8, 1)
			answers <- err
		}()
	}
	if err := <-answers; fault.KindOf(err) != fault.Throttled {
		t.Fatalf("with no slot free, the first answer was %v", err)
	}
	<-h.slots
	for range maxHashQueue {
		if err := <-answers; err != nil {
			t.Error(err)
		}
	}
}
