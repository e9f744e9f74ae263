import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses what the managed service at the start of a topic's name is documented to refuse. */
public class ManagedPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        request.configs().forEach((key, value) -> {
            boolean refused = switch (request.topic().split("[.]")[0]) {
                case "confluent" -> key.equals("min.cleanable.dirty.ratio")
                        || key.equals("segment.bytes") && Long.parseLong(value) < 52_428_800;
                case "serverless" -> key.matches("segment.*|min.*|delete.*")
                        || key.equals("max.message.bytes") && Long.parseLong(value) > 8 << 20;
                case "uncompacted" -> value.equals("compact");
                default -> false;
            };
            if (refused) throw new PolicyViolationException("not on this plan");
        });
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
