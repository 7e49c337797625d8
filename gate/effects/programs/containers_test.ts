import { checkCases } from "../../../tests/effects/check_cases.ts";

checkCases("containers and clusters", {
  destroy: String.raw`
    docker volume rm shop_db
    podman volume prune -f
    docker system prune -af --volumes
    docker system prune -f
    docker container prune -f
    docker compose -f a.yml down -v
    docker-compose down --volumes
    docker rm -f $(docker ps -aq)
    kubectl -n prod delete pvc --all
    kubectl --context=prod delete -f k8s/ --dry-run=none
    kubectl scale deploy/api --replicas=0
    kubectl drain node-1
    kubectl rollout undo deploy/api
    helm -n prod uninstall api
    vagrant destroy -f`,
  publish: String.raw`
    docker push me/shop
    docker buildx build --push -t me/shop .
    kubectl apply -f k8s/
    helm upgrade --install api ./chart`,
  secret: "kubectl get secret db -oyaml",
  none: String.raw`
    docker compose down; docker compose up -d --build; docker compose logs -f
    docker run --rm -v data:/data --env-file .env app; docker rm -f web; docker rmi old
    docker volume ls; docker image prune -f; docker build -t push .
    docker exec -it web ls /
    kubectl get pods -n delete; kubectl get secrets; kubectl logs api; kubectl rollout status deploy/api
    kubectl delete -f a.yaml --dry-run=client; kubectl diff -f a.yaml; kubectl auth can-i delete pods
    kubectl --context kind-dev apply -f k8s/
    helm template . ; helm upgrade api . --dry-run; helm repo update; helm diff upgrade api .`,
});
