// Threads that are in C, called from Go: one sleeps, one spins, and one alternates between two
// short calls. With an argument, one thread collects garbage instead, on the runtime's own stack.
package main

/*
#cgo CFLAGS: -O2 -g
#include <sys/prctl.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static volatile int forever = 1;

static void name_thread(const char *name) { prctl(PR_SET_NAME, name); }
static void allow_tracers(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); }
static FRAME void c_wait(void) { while (forever) pause(); }
static FRAME void c_spin(void) { while (forever) ; }
static FRAME void c_left(void) { for (int i = 0; i < 30000 && forever; i++) ; }
static FRAME void c_right(void) { for (int i = 0; i < 30001 && forever; i++) ; }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
)

//go:noinline
func wait() { C.c_wait() }

//go:noinline
func spin() { C.c_spin() }

//go:noinline
func left() { C.c_left() }

//go:noinline
func right() { C.c_right() }

func alternate() {
	for {
		left()
		right()
	}
}

func collect() {
	for {
		runtime.GC()
	}
}

func start(name string, body func()) {
	named := make(chan bool)
	go func() {
		runtime.LockOSThread()
		C.name_thread(C.CString(name))
		named <- true
		body()
	}()
	<-named
}

func main() {
	runtime.LockOSThread()
	C.allow_tracers()
	start("sleeper", wait)
	if len(os.Args) > 1 {
		start("collector", collect)
	} else {
		start("spinner", spin)
		start("alternator", alternate)
	}
	fmt.Println("ready")
	select {}
}
