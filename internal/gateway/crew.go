package gateway

import "time"

// crewLinger is how long a goroutine waits for more work.
const crewLinger = time.Second

// A crew runs each piece of work at once, on a goroutine that has done some before
// if one is free. Growing a new one's stack would take a sixth of a call's time.
type crew chan func()

func (c crew) run(work func()) {
	select {
	case c <- work:
	default:
		go c.serve(work)
	}
}

func (c crew) serve(work func()) {
	for linger := time.NewTimer(crewLinger); ; {
		work()
		linger.Reset(crewLinger)
		select {
		case work = <-c:
		case <-linger.C:
			return
		}
	}
}
