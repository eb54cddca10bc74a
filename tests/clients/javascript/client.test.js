import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import { test } from "node:test";
import { CoreV1Api, Watch } from "@kubernetes/client-node";
import { control, newCluster } from "./cluster.js";

const namespace = "default";
const settings = { metadata: { name: "settings" }, data: { colour: "red" } };

test("a watch sees a create and a patch", { timeout: 60_000 }, async (t) => {
  const config = await newCluster();
  const core = config.makeApiClient(CoreV1Api);
  const emitter = new EventEmitter();
  const events = on(emitter, "event");
  const watch = await new Watch(config).watch(
    `/api/v1/namespaces/${namespace}/configmaps`,
    {},
    (type, object) => emitter.emit("event", type, object.data.colour),
    () => emitter.emit("event", "the watch ended"),
  );
  t.after(() => watch.abort());

  await core.createNamespacedConfigMap({ namespace, body: settings });
  assert.deepEqual((await events.next()).value, ["ADDED", "red"]);
  const patch = [{ op: "replace", path: "/data/colour", value: "blue" }];
  await core.patchNamespacedConfigMap({ namespace, name: "settings", body: patch });
  assert.deepEqual((await events.next()).value, ["MODIFIED", "blue"]);
});

test("an injected fault fails one create", async () => {
  const config = await newCluster();
  const core = config.makeApiClient(CoreV1Api);
  const match = { verbs: ["create"], resource: "configmaps" };
  await control(config, "reactors", { match, times: 1, do: { fail: { code: 503 } } });

  await assert.rejects(core.createNamespacedConfigMap({ namespace, body: settings }), { code: 503 });
  await core.createNamespacedConfigMap({ namespace, body: settings });
});
