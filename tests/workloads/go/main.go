// gopher SECONDS MODE spends that much CPU time in one of the places where Go changes stacks.
package main

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var modes = map[string]func(){
	"compute": compute,
	"collect": collect,
	"clock":   clock,
	"signals": signals,
	"switch":  switchGoroutines,
}

var sum uint64

func mix(value uint64) uint64 {
	return (value*value ^ value>>7) * 6364136223846793005 // the inlined line
}

//go:noinline
func compute() {
	value := sum
	for turn := uint64(0); turn < 2000000; turn++ {
		value = mix(value + turn) // the calling line
	}
	sum = value
}

type node struct{ left, right *node }

//go:noinline
func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

var forest [8]*node

//go:noinline
func collect() {
	for i := range forest {
		forest[i] = grow(15)
	}
}

//go:noinline
func clock() {
	for turn := 0; turn < 100000; turn++ {
		sum += uint64(time.Now().Nanosecond())
	}
}

//go:noinline
func signals() {
	runtime.LockOSThread()
	for turn := 0; turn < 1000; turn++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
	}
}

//go:noinline
func switchGoroutines() {
	for turn := 0; turn < 10000; turn++ {
		runtime.Gosched()
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

//go:noinline
func repeat(work func(), seconds float64) {
	for cpuSeconds() < seconds {
		work()
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	repeat(modes[os.Args[2]], seconds)
}
