import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Prints each of allot's decisions for one node once, as a worker would act on it. */
public final class Decisions {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** The highest seq of each partition. A real worker stores these with its offsets. */
    private final Map<Integer, Long> highest = new HashMap<>();

    public static void main(String[] args) throws IOException {
        boolean follow = args.length == 3;
        if (!follow && !(args.length == 4 && args[3].equals("--no-follow"))) {
            System.err.println("usage: Decisions HOST:PORT TOPIC NODE [--no-follow]");
            System.exit(2);
        }
        var settings = new Properties();
        // -Dsettings=FILE names further settings of the client, as for TLS and SASL.
        String file = System.getProperty("settings");
        if (file != null) {
            settings.load(new StringReader(Files.readString(Path.of(file))));
        }
        settings.putAll(Map.of("bootstrap.servers", args[0], "allow.auto.create.topics", false));
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            List<TopicPartition> partitions = consumer.partitionsFor(args[1]).stream()
                    .map(info -> new TopicPartition(info.topic(), info.partition()))
                    .toList();
            if (partitions.isEmpty()) {
                throw new IOException("there is no topic " + args[1] + ": has allot serve run on this broker?");
            }
            // A consumer group would share the partitions out, but each worker needs its own node's.
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            var worker = new Decisions();
            while (follow || partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
                    if (args[2].equals(record.key())) {
                        worker.take(record.partition(), JSON.readTree(record.value()));
                    }
                }
            }
        }
    }

    private void take(int partition, JsonNode decision) {
        long seq = decision.get("seq").asLong();
        if (seq <= highest.getOrDefault(partition, 0L)) {
            return; // delivered again
        }
        highest.put(partition, seq);
        // Names are printed as JSON, so that a line end or an escape in one stays text.
        JsonNode container = decision.path("container");
        switch (decision.get("type").asText()) {
            case "allocate" -> System.out.println("start " + container + " " + decision.path("payload"));
            case "stop" -> System.out.println("stop " + container + " within " + decision.get("grace_seconds") + "s");
            case "lost" -> System.out.println("kill " + container);
            default -> { } // the others ask nothing of a worker
        }
    }
}
