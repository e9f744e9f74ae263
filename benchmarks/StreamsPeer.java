import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Counts single items with Kafka Streams: StreamsPeer store|map|dsl BROKER TOPIC FOLDER ITEM.
 *
 * "store" counts in a cached RocksDB store with a changelog, and repartitions nothing. "map" counts
 * in a HashMap, so nothing is durable. "dsl" is the word count of Kafka's tutorial, which sends each
 * item through a repartition topic. All print ITEM's count and the position, in thousands of baskets.
 */
public class StreamsPeer implements Processor<byte[], byte[], Void, Void> {
    record Basket(List<String> items) {}

    private final ObjectReader reader = new ObjectMapper().readerFor(Basket.class);
    private final Map<String, Long> map = new HashMap<>();
    private final boolean durable;
    private final String shown;
    private KeyValueStore<String, Long> store;
    private long position;

    StreamsPeer(boolean durable, String shown) {
        this.durable = durable;
        this.shown = shown;
    }

    public void init(ProcessorContext<Void, Void> context) {
        if (durable) store = context.getStateStore("counts");
    }

    public void process(Record<byte[], byte[]> record) {
        for (String item : parse(record.value()).items()) {
            if (durable) {
                Long count = store.get(item);
                store.put(item, count == null ? 1 : count + 1);
            } else {
                map.merge(item, 1L, Long::sum);
            }
        }
        if (++position % 1_000 == 0) show(durable ? store.get(shown) : map.get(shown), position);
    }

    /** An empty item follows each thousandth basket, and so tells how far the counting has got. */
    private void countByGrouping(KStream<byte[], byte[]> baskets) {
        baskets.flatMapValues(value -> {
                    List<String> items = parse(value).items();
                    if (++position % 1_000 == 0) items.add("");
                    return items;
                })
                .groupBy((key, item) -> item, Grouped.with(Serdes.String(), Serdes.String()))
                .count()
                .toStream()
                .foreach((item, count) -> {
                    if (item.equals(shown)) map.put(shown, count);
                    if (item.isEmpty()) show(map.get(shown), 1_000 * count);
                });
    }

    private static void show(Long count, long position) {
        System.out.println("count " + count + " at position " + position);
    }

    private Basket parse(byte[] value) {
        try {
            return reader.readValue(value);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public static void main(String[] arguments) {
        boolean durable = arguments[0].equals("store");
        var builder = new StreamsBuilder();
        if (durable) {
            var rocks = Stores.persistentKeyValueStore("counts");
            builder.addStateStore(Stores.keyValueStoreBuilder(rocks, Serdes.String(), Serdes.Long())
                    .withCachingEnabled());
        }
        String[] stores = durable ? new String[] {"counts"} : new String[0];
        var baskets = builder.stream(arguments[2], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()));
        if (arguments[0].equals("dsl")) new StreamsPeer(false, arguments[4]).countByGrouping(baskets);
        else baskets.process(() -> new StreamsPeer(durable, arguments[4]), stores);
        var settings = new Properties();
        settings.put("application.id", arguments[2]);
        settings.put("bootstrap.servers", arguments[1]);
        settings.put("state.dir", arguments[3]);
        settings.put("commit.interval.ms", "1000"); // as often as the worker's snapshots
        new KafkaStreams(builder.build(), settings).start();
    }
}
