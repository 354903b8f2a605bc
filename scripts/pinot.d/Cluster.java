import java.io.File;
import java.io.FileReader;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.pinot.broker.broker.helix.HelixBrokerStarter;
import org.apache.pinot.controller.ControllerStarter;
import org.apache.pinot.server.starter.helix.HelixServerStarter;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.services.ServiceStartable;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** Starts ZooKeeper and Pinot's three roles in one JVM, so that they share a heap and compiled code. */
public class Cluster {
  public static void main(String[] args) {
    try {
      File folder = new File(args[0]), state = new File(folder, "zookeeper");
      ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[1])), 0)
          .startup(new ZooKeeperServer(state, state, 30_000));
      start(new ControllerStarter(), new File(folder, "controller.properties"));
      start(new HelixServerStarter(), new File(folder, "server.properties"));
      start(new HelixBrokerStarter(), new File(folder, "broker.properties"));
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1); // the roles that did start would keep the JVM alive
    }
  }

  private static void start(ServiceStartable role, File file) throws Exception {
    Properties properties = new Properties();
    try (FileReader in = new FileReader(file)) {
      properties.load(in);
    }
    Map<String, Object> settings = new HashMap<>();
    properties.forEach((name, value) -> settings.put((String) name, value));
    role.init(new PinotConfiguration(settings));
    role.start();
  }
}
