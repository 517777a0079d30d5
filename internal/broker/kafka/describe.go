package kafka

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// Describe implements broker.Log.
func (l *Log) Describe(ctx context.Context, topic string) (broker.TopicInfo, error) {
	partitions, err := l.partitions(ctx, topic, 0)
	if err != nil {
		return broker.TopicInfo{}, fmt.Errorf("describe %s: %w", topic, err)
	}
	info := broker.TopicInfo{Partitions: len(partitions), MaxRecordBytes: broker.MaxAppendBytes}
	response, err := l.roundTrip(ctx, &idRequest{topic}, 0)
	if err != nil {
		return broker.TopicInfo{}, fmt.Errorf("describe %s: %w", topic, err)
	}
	if id := response.(*idResponse).Topics[0].TopicID; id != [16]byte{} {
		info.ID = base64.RawURLEncoding.EncodeToString(id[:])
	}
	configs, err := l.client.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{
		{ResourceType: kafkago.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"max.message.bytes"}},
	}})
	if err != nil {
		return broker.TopicInfo{}, fmt.Errorf("describe %s: %w", topic, err)
	}
	for _, entry := range configs.Resources[0].ConfigEntries {
		if limit, err := strconv.Atoi(entry.ConfigValue); err == nil {
			info.MaxRecordBytes = min(info.MaxRecordBytes, limit-headerBytes)
		}
	}
	return info, nil
}

// idRequest asks for metadata in a version that has topic ids, which kafka-go lacks.
type idRequest struct{ topic string }

type idResponse struct{ kmsg.MetadataResponse }

func (*idRequest) ApiKey() protocol.ApiKey  { return protocol.Metadata } //nolint:revive // kafka-go fixes the name
func (*idResponse) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:revive // kafka-go fixes the name

func (*idRequest) Required(map[protocol.ApiKey]int16) bool { return true }

func (r *idRequest) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	request := &kmsg.MetadataRequest{Version: 10, Topics: []kmsg.MetadataRequestTopic{{Topic: &r.topic}}}
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, 0)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(conn, body); err != nil {
		return nil, err
	}
	response := &idResponse{kmsg.MetadataResponse{Version: request.Version}}
	return response, response.ReadFrom(body[5:])
}
