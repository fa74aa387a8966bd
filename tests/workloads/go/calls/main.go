// Calls that outgrow their goroutines' stacks, move between threads, and panic.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

//go:noinline
func descend(depth int) int {
	var ballast [256]int
	ballast[depth%256] = depth
	if depth == 1 {
		runtime.Gosched()
		return 1
	}
	return descend(depth-1) + ballast[depth%256]
}

//go:noinline
func survive(n int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return 100 / (n % 2)
}

func main() {
	var group sync.WaitGroup
	var sum atomic.Int64
	for i := 0; i < 20; i++ {
		group.Add(1)
		go func(n int) {
			defer group.Done()
			sum.Add(int64(descend(50) + survive(n)))
		}(i)
	}
	runtime.GC()
	group.Wait()
	fmt.Println("sum", sum.Load())
}
