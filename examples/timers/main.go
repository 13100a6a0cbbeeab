// Timers sends requests to a URL from several workers, as ab does, and says how they fared.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"
)

func main() {
	requests := flag.Int("n", 1000, "how many requests to send")
	workers := flag.Int("c", 8, "how many to have in flight")
	timeout := flag.Duration("s", time.Minute, "how long to wait for each")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: timers [-n N] [-c N] [-s D] URL")
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *workers}}
	tally := Run(*requests, *workers, *timeout, func(ctx context.Context) error { return get(ctx, client, flag.Arg(0)) })
	fmt.Printf("%d complete, %d failed, %d timed out\n", tally.Complete, tally.Failed, tally.TimedOut)
}

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode >= 400 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}
