package client_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
)

// A producer writes with one version, and a consumer reads into a newer one.
func Example() {
	ctx := context.Background()
	registry, err := client.New([]string{registryURL})
	if err != nil {
		panic(err)
	}
	defer registry.Close()

	type User struct {
		ID      int
		Name    string
		Country string
	}
	const v1 = `{"type": "record", "name": "User", "fields": [
		{"name": "id", "type": "int"}, {"name": "name", "type": "string"}]}`
	const v2 = `{"type": "record", "name": "User", "fields": [
		{"name": "id", "type": "long"}, {"name": "name", "type": "string"},
		{"name": "country", "type": "string", "default": "unknown"}]}`

	producer, err := client.NewProducer(ctx, registry, "users", avro.Binary[User](v1), client.Brokers(broker))
	if err != nil {
		panic(err)
	}
	defer producer.Close(ctx)
	receipt, err := producer.Send(ctx, client.Message[User]{Key: []byte("1"), Value: User{ID: 1, Name: "Ann"}})
	fmt.Println("sent at offset", receipt.Offset, err)

	consumer, err := client.NewConsumer(ctx, registry, "users", avro.Binary[User](v2), client.Brokers(broker), client.UntilEnd())
	if err != nil {
		panic(err)
	}
	defer consumer.Close(ctx)
	for record, err := range consumer.All(ctx) {
		if err != nil {
			fmt.Println(err) // the stream goes on
			continue
		}
		fmt.Printf("%+v, written with version %d\n", record.Value, record.Schema.Version)
	}
	// Output:
	// sent at offset 0 <nil>
	// {ID:1 Name:Ann Country:unknown}, written with version 1
}

func ExampleProducer_SendAsync() {
	ctx := context.Background()
	registry, err := client.New([]string{registryURL})
	if err != nil {
		panic(err)
	}
	defer registry.Close()
	producer, err := client.NewProducer(ctx, registry, "events", avro.Binary[int](`"int"`), client.Brokers(broker))
	if err != nil {
		panic(err)
	}
	for _, n := range []int{1 << 40, 1, 2} {
		producer.SendAsync(ctx, client.Message[int]{Value: n}, func(receipt client.Receipt, err error) {
			if errors.Is(err, client.ErrInvalid) {
				fmt.Println(n, "is not an Avro int")
			} else {
				fmt.Println(n, "is at offset", receipt.Offset, err)
			}
		})
	}
	fmt.Println("closed:", producer.Close(ctx))
	// Output:
	// 1099511627776 is not an Avro int
	// 1 is at offset 0 <nil>
	// 2 is at offset 1 <nil>
	// closed: <nil>
}

// Plain JSON, described by an Avro schema. A schema that would break the topic's readers is refused at creation.
func ExampleNewSerializer() {
	ctx := context.Background()
	registry, err := client.New([]string{registryURL})
	if err != nil {
		panic(err)
	}
	defer registry.Close()

	type Move struct {
		X    int
		List []int
	}
	moves, err := client.NewSerializer(ctx, registry, "moves", avro.PlainJSON[Move](`{"type": "record", "name": "Move", "fields": [
		{"name": "x", "type": "int"}, {"name": "list", "type": {"type": "array", "items": "int"}}]}`))
	if err != nil {
		panic(err)
	}
	data, err := moves.Encode(Move{X: 3})
	fmt.Println(string(data), err)

	_, err = client.NewSerializer(ctx, registry, "moves", avro.PlainJSON[struct{ X string }](`{"type": "record", "name": "Move", "fields": [
		{"name": "x", "type": "string"}]}`))
	if refusal, ok := errors.AsType[*client.Error](err); ok && errors.Is(err, client.ErrIncompatible) {
		fmt.Println("refused because of", refusal.Findings[0].Path)
	}
	// Output:
	// {"x":3,"list":[]} <nil>
	// refused because of Move.x
}

func ExampleClient_Preload() {
	ctx := context.Background()
	registry, err := client.New([]string{registryURL})
	if err != nil {
		panic(err)
	}
	defer registry.Close()
	if _, err := client.NewSerializer(ctx, registry, "names", avro.Binary[string](`"string"`)); err != nil {
		panic(err)
	}

	// One call. What is found is kept, even if something else is missing.
	err = registry.Preload(ctx, client.Preload{IDs: []int32{404}, Subjects: []string{"names-value"}})
	fmt.Println("something is missing:", errors.Is(err, client.ErrNotFound))

	latest, err := registry.Latest(ctx, "names-value") // from memory, and kept current
	fmt.Println(latest.Version, latest.Text, err)
	// Output:
	// something is missing: true
	// 1 "string" <nil>
}
