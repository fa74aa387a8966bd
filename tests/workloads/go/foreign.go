package main

// void c_outer(int callback);
import "C"

func init() {
	modes["cgo"] = callC
	modes["callback"] = callBackOnNewStack
}

//go:noinline
func callC() {
	C.c_outer(0)
}

//go:noinline
func callThroughC(done chan<- bool) {
	C.c_outer(1)
	done <- true
}

//go:noinline
func callBackOnNewStack() {
	done := make(chan bool)
	go callThroughC(done)
	<-done
}

//go:noinline
func descend(depth int) byte {
	var room [1024]byte
	if depth > 0 {
		room[depth] = descend(depth - 1)
	}
	return room[sum%1024]
}

// The goroutine's stack moves while C frames still point to it, and others take the old one.
//
//export goCallback
func goCallback() {
	descend(100)
	done := make(chan byte)
	for i := 0; i < 16; i++ {
		go func() { done <- descend(0) }()
	}
	for i := 0; i < 16; i++ {
		<-done
	}
	compute()
}
