package kubefake;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Drives kubefake with fabric8, a cluster for each test. Run it with: kubefake run -- mvn test */
class ClientTest {
  private final ConfigMap settings =
      new ConfigMapBuilder().withNewMetadata().withName("settings").endMetadata().addToData("colour", "red").build();

  private KubernetesClient client;

  private static KubernetesClient connect(String kubeconfig) {
    Config config = Config.fromKubeconfig(kubeconfig);
    config.setNamespace("default");
    // Otherwise the client hides injected faults by retrying.
    config.setRequestRetryBackoffLimit(0);
    return new KubernetesClientBuilder().withConfig(config).build();
  }

  @BeforeEach
  void createCluster() throws IOException {
    try (KubernetesClient server = connect(Files.readString(Path.of(System.getenv("KUBECONFIG"))))) {
      String answer = server.raw("/kubefake/v1/clusters", "POST", "{}");
      client = connect((String) server.getKubernetesSerialization().unmarshal(answer, Map.class).get("kubeconfig"));
    }
  }

  @AfterEach
  void closeClient() {
    client.close();
  }

  @Test
  void aWatchSeesACreateAndAPatch() throws InterruptedException {
    BlockingQueue<String> heard = new LinkedBlockingQueue<>();
    client.configMaps().watch(new Watcher<>() {
      @Override
      public void eventReceived(Action action, ConfigMap seen) {
        heard.add(action + " " + seen.getData().get("colour"));
      }

      @Override
      public void onClose(WatcherException cause) {
        heard.add("closed: " + cause);
      }
    });

    client.resource(settings).create();
    assertEquals("ADDED red", heard.poll(1, MINUTES));
    client.configMaps().withName("settings").patch("{\"data\": {\"colour\": \"blue\"}}");
    assertEquals("MODIFIED blue", heard.poll(1, MINUTES));
  }

  @Test
  void anInjectedFaultFailsOneCreate() {
    client.raw("/kubefake/v1/reactors", "POST", """
        {"match": {"verbs": ["create"], "resource": "configmaps"}, "times": 1, "do": {"fail": {"code": 503}}}
        """);

    assertEquals(503, assertThrows(KubernetesClientException.class, () -> client.resource(settings).create()).getCode());
    assertEquals("red", client.resource(settings).create().getData().get("colour"));
  }
}
