// Say speaks its arguments, sent one by one as tokens, and writes WAV to standard output.
// It sends the key in ONSET_API_KEY, if there is one.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"google.golang.org/grpc"

	"onset"
	"onset/onsetv1"
)

func main() {
	server := flag.String("server", "127.0.0.1:50051", "the gRPC address")
	voice := flag.String("voice", "", "a voice that the server has loaded")
	flag.Parse()
	log.SetFlags(0)

	conn, err := grpc.Dial(*server, grpc.WithInsecure())
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()

	var tokens []string
	for _, word := range flag.Args() {
		tokens = append(tokens, word+" ")
	}
	ctx := context.Background()
	if key := os.Getenv("ONSET_API_KEY"); key != "" {
		ctx = onset.WithKey(ctx, key)
	}
	config := &onset.Config{Voice: *voice, Encoding: onsetv1.AudioEncoding_AUDIO_ENCODING_WAV}
	err = onset.Speak(ctx, conn, config, onset.Text(tokens...), func(event *onset.Event) error {
		if finished := event.GetFinished(); finished != nil {
			log.Printf("%d ms of audio", finished.AudioMs)
		}
		_, err := os.Stdout.Write(event.GetAudio().GetData())
		return err
	})
	if err != nil {
		reason, _ := onset.Reason(err)
		log.Fatalln(reason, err)
	}
}
