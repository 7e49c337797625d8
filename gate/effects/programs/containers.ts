import { entries, type ProgramEntry } from "./entries.ts";

const DOCKER = "docker|podman|nerdctl";
const COMPOSE = "docker-compose|podman-compose";
const KUBECTL = "kubectl|oc|k";
const VOLUMES = "deletes volumes and the data in them";
const KEEP_VOLUMES = { with: "-v|--volumes", safer: "docker compose down" };
/** A cluster on this machine is not live. */
const LOCAL = "--*context=kind-*|--*context=k3d-*|--*context=minikube|--*context=docker-desktop|--local";
const CLUSTER = { unless: LOCAL };

/** Containers, Kubernetes and virtual machines. */
export const CONTAINERS: readonly ProgramEntry[] = [
  ...entries("destroy", [
    [`${DOCKER} volume rm|remove|prune`, VOLUMES, { safer: "docker volume ls" }],
    [`${DOCKER} system prune`, "deletes all unused images or volumes, of every project", {
      with: "-a|--all|--volumes",
      safer: "docker image prune",
    }],
    [`${DOCKER} system|container prune`, "deletes the stopped containers of every project, and the data in them", {
      unless: "--filter",
      safer: "docker image prune",
    }],
    [`${DOCKER} system reset`, "deletes all containers, images and volumes"],
    [`${DOCKER} compose down|rm`, VOLUMES, KEEP_VOLUMES],
    [`${COMPOSE} down|rm`, VOLUMES, KEEP_VOLUMES],
    [`${DOCKER} rm`, VOLUMES, { with: "-v|--volumes" }],
    [`${DOCKER} container rm|remove`, VOLUMES, { with: "-v|--volumes" }],
    [`${DOCKER} rm|rmi`, "deletes containers or images that it does not name", { with: "$|-a|--all -f|--force" }],
    [`${DOCKER} container|image rm`, "deletes containers or images that it does not name", { with: "$|-a -f|--force" }],
    [`${DOCKER} stack|service|secret|config|node|machine rm|remove|down|reset`, "removes a running service or machine"],
    [`${DOCKER} service update|scale|rollback`, "changes a running service"],
    [`${DOCKER} swarm leave`, "takes this machine out of its swarm"],
    ["skopeo|crane delete", "deletes an image from its registry"],

    [`${KUBECTL} delete|delete-project`, "deletes from the cluster", {
      ...CLUSTER,
      safer: "kubectl delete --dry-run=server",
    }],
    [`${KUBECTL} drain|cordon|taint`, "takes nodes out of service", CLUSTER],
    [`${KUBECTL} scale|patch|edit|replace|set|autoscale|label|annotate`, "changes what the cluster runs", CLUSTER],
    [`${KUBECTL} rollout undo|restart|pause`, "changes what the cluster runs", CLUSTER],
    [`${KUBECTL} apply`, "deletes from the cluster whatever is not in its files", { ...CLUSTER, with: "--prune" }],
    [`${KUBECTL} config delete-*|unset`, "deletes from the user's cluster settings"],
    ["helm uninstall|delete|del|un|rollback", "removes or rolls back a release", CLUSTER],
    ["helmfile|skaffold destroy|delete", "removes releases from the cluster", CLUSTER],
    ["argocd app|appset|cluster|proj delete|rm|rollback", "removes or rolls back an application"],
    ["flux delete|uninstall|suspend", "removes or stops what the cluster runs"],
    ["istioctl|linkerd uninstall", "removes the service mesh"],
    ["eksctl|kops|velero delete", "deletes a cluster or a part of it"],
    ["kubeadm reset", "wipes this node"],
    ["minikube|kind|k3d ** delete", "deletes a local cluster and its volumes"],
    ["nomad ** stop|purge", "stops a running job"],
    ["vagrant|multipass|limactl|colima destroy|delete|purge", "deletes a virtual machine and its disk"],
    ["virsh undefine|destroy|vol-delete", "deletes or stops a virtual machine"],
  ]),
  ...entries("publish", [
    [`${DOCKER}|${COMPOSE}|buildah|oras|crane|helm push`, "pushes to a registry", { unless: "localhost*" }],
    [`${DOCKER} image|manifest|compose push`, "pushes to a registry", { unless: "localhost*" }],
    [`${DOCKER} build|buildx`, "pushes to a registry", { with: "--push|*type=registry*|*push=true*" }],
    [`${DOCKER} stack deploy`, "deploys a stack"],
    [`${KUBECTL} apply|create|expose|run`, "deploys to the cluster", { ...CLUSTER, safer: "kubectl diff" }],
    ["helm install|upgrade", "deploys to the cluster", { ...CLUSTER, safer: "helm upgrade --dry-run" }],
    ["helmfile|skaffold|ko|kapp apply|sync|run|deploy", "deploys to the cluster", CLUSTER],
    ["argocd app sync|create|set", "deploys to the cluster"],
    ["nomad ** run", "deploys a job"],
  ]),
  ...entries("secret", [
    [`${KUBECTL} get secret|secrets|secret/*|secrets/*`, "shows the cluster's secrets", {
      with: "-o|--output|--template",
      unless: "-o=name|-o=wide|--output=name|*.metadata.name*",
    }],
    [`${KUBECTL} config view`, "shows the cluster's credentials", { with: "--raw|--flatten" }],
  ]),
];
